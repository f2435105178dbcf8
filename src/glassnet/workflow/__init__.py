"""The commands as functions: files and frames in, results and notes out."""
