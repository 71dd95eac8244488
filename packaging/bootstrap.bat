@echo off
rem Finds a Python for bootstrap.py. Set PYTHON to choose one.
rem Only ASCII is safe here, and no path may stand in a bracketed block, or pass through "call".
setlocal DisableDelayedExpansion

rem Each is tried, since the Microsoft Store puts a python.exe on the path that is no Python.
set "fits=import sys; sys.exit(not (sys.version_info >= (3, 11) and sys.maxsize > 2**32))"
set "PYTHON_MANAGER_AUTOMATIC_INSTALL=false"
if not defined PYTHON goto search
set "PYTHON=%PYTHON:"=%"
"%PYTHON%" -c "%fits%" <nul >nul 2>&1 && goto found
:search
set "PYTHON=python.exe"
"%PYTHON%" -c "%fits%" <nul >nul 2>&1 && goto found
set "PYTHON=py.exe"
"%PYTHON%" -c "%fits%" <nul >nul 2>&1 && goto found
set "PYTHON=%~dp0..\.venv\Scripts\python.exe"
"%PYTHON%" -c "%fits%" <nul >nul 2>&1 && goto found

for /f "tokens=2 delims=:." %%p in ('chcp') do set "page=%%p"
chcp 65001 >nul
type "%~dp0no-python.txt"
pause
chcp %page% >nul
exit /b 1

:found
"%PYTHON%" "%~dp0bootstrap.py" %*
set "code=%errorlevel%"
rem After a double click, the console would close before an error or the tests' result is read.
if "%code%"=="0" if not "%~1 %~2"=="test " exit /b 0
pause
exit /b %code%
