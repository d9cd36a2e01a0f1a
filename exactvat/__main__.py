from exactvat.cli import main

main()
