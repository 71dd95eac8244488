"""What the mouse does on the canvas, one class per tool."""
