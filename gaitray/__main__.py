from gaitray.cli import main

main()
