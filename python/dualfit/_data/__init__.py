"""Users' arrays, frames and files, as the core takes them."""
