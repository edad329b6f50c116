"""One module and one function for each command. None of them prints or exits."""
