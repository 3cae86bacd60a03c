from crossbearing.cli import main

main()
