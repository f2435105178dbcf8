"""The live playground. The engine does all the arithmetic here; the page in `static` only draws it."""
