name: taxi
