from skillvigil.cli import main

main()
