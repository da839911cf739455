"""Values into lines of cells. Nothing here is a widget."""
