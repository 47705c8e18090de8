//! A `collect` for B-trees that keeps the wasm module small.

pub(crate) trait Gather: Iterator + Sized {
    /// Inserts item by item. `collect` would sort first, with 2 KB of code for each type of item.
    fn gather<C: Default + Extend<Self::Item>>(self) -> C {
        let mut gathered = C::default();
        gathered.extend(self);
        gathered
    }
}

impl<I: Iterator> Gather for I {}
