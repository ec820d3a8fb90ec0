"""One pipeline on the controller, for tests on workers and models on other machines."""
