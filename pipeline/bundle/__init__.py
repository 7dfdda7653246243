"""The files of a build folder: the data, and the card, Croissant and report around it."""
