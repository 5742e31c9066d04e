//! Mixes, samples and buckets on a GPU.
