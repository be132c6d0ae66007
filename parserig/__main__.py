from parserig.cli import main

main()
