//! Filters, concats and windows on a GPU.
