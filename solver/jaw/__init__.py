"""What the models of a fixed prosthesis on implants share: geometry, element sizes, materials and outputs."""
