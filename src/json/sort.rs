//! One sort for all callers that are not hot. Each use of `sort_by` adds its own copy of the sort to
//! the wasm module, about half a KB after gzip.

use std::cmp::Ordering;

/// The same as the stable `sort_by` of a slice.
pub(crate) fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let mut sources = sorted_indices(items.len(), &|a, b| compare(&items[a], &items[b]));
    for place in 0..items.len() {
        // An earlier swap may have moved the item away from its index.
        let mut source = sources[place];
        while source < place {
            source = sources[source];
        }
        sources[place] = source;
        items.swap(place, source);
    }
}

fn sorted_indices(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indices = Vec::from_iter(0..count);
    indices.sort_by(|a, b| compare(*a, *b));
    indices
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn it_sorts_as_a_slice_does(mut items: Vec<(bool, bool, u8)>) {
            let mut expected = items.clone();
            expected.sort_by_key(|it| (it.0, it.1));
            super::sort_by(&mut items, |a, b| (a.0, a.1).cmp(&(b.0, b.1)));
            prop_assert_eq!(items, expected);
        }
    }
}
