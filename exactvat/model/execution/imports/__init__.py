"""What importing the user's code does to the whole process. It must hold for that program, and for no other."""
