"""What moves a simulated mallet, other than an ideal robot: a gantry's controller, or a person."""
