//! Reads the objects of many Jenkins with few requests.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Backend, Error, Observation};
use crate::json::ValueExt;
use crate::k8s::selector::Selector;
use crate::reconcile::{Goal, Query, Target};

/// From this many queries for one kind on, one list of the whole kind is quicker.
const MANY: usize = 50;

/// What a [`Round`](super::Round) would read for each target.
pub async fn observe_all(
    backend: &impl Backend,
    targets: &[&Target<'_>],
    goal: Goal,
) -> Result<Vec<Observation>, Error> {
    let first = Vec::from_iter(targets.iter().map(|target| target.queries(goal)));
    let mut observations = read_all(backend, &first).await?;
    let pairs = targets.iter().zip(&observations);
    let further = Vec::from_iter(pairs.map(|(it, found)| it.further_queries(goal, &found.objects)));
    for (observation, more) in observations.iter_mut().zip(read_all(backend, &further).await?) {
        observation.objects.extend(more.objects);
    }
    Ok(observations)
}

/// One observation for each set of queries.
async fn read_all(backend: &impl Backend, sets: &[Vec<Query>]) -> Result<Vec<Observation>, Error> {
    let mut by_kind = BTreeMap::<_, BTreeSet<&Query>>::new();
    for query in sets.iter().flatten() {
        by_kind.entry((&query.api_version, &query.kind)).or_default().insert(query);
    }
    let combined = by_kind.into_values().flat_map(|queries| match queries.len() {
        MANY.. => Vec::from_iter(Query::covering(&queries)),
        _ => queries.into_iter().cloned().collect(),
    });
    let all = backend.read(&Vec::from_iter(combined)).await?;
    let mut objects = BTreeMap::<_, BTreeMap<&str, &Value>>::new();
    for object in &all.objects {
        objects
            .entry((object.kind(), object.namespace()))
            .or_default()
            .insert(object.name(), object);
    }
    let answer = |query: &Query| -> Vec<Value> {
        let Some(candidates) = objects.get(&(&*query.kind, &*query.namespace)) else {
            return Vec::new();
        };
        if let Some(name) = &query.name {
            return Vec::from_iter(candidates.get(&**name).map(|it| (*it).clone()));
        }
        let labels: Selector = query.labels.parse().unwrap_or_default();
        let found = candidates.values().filter(|it| labels.matches(it.metadata("labels")));
        found.filter(|it| query.needs(it)).map(|it| (*it).clone()).collect()
    };
    let observations = sets.iter().map(|queries| Observation {
        objects: queries.iter().flat_map(answer).collect(),
        served: all.served.clone(),
        clock_offset: all.clock_offset,
    });
    Ok(observations.collect())
}
