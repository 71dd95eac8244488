@echo off
rem Sets up whatever is missing, then runs every check. Arguments go to pytest.
"%~dp0bootstrap.bat" test %*
