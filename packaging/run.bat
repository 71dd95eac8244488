@echo off
rem Sets up whatever is missing, then runs skyloupe with these arguments, or else opens the demo.
if "%~1"=="" "%~dp0bootstrap.bat" run demo
"%~dp0bootstrap.bat" run %*
