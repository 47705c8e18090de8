//! The injectors and platforms of `fixtures/mutators`.

use std::sync::LazyLock;

use serde_json::Value;

use super::json::{items, merge, yaml};

#[derive(Clone)]
pub(crate) struct Mutator {
    pub(crate) name: String,
    pub(crate) description: Value,
}

pub(crate) static MUTATORS: LazyLock<Vec<Mutator>> = LazyLock::new(|| {
    let files = super::fixtures("mutators").into_iter();
    files.map(|(name, text)| Mutator { name, description: yaml(&text) }).collect()
});

pub(crate) fn mutator(name: &str) -> Mutator {
    MUTATORS.iter().find(|mutator| mutator.name == name).unwrap().clone()
}

impl Mutator {
    pub(crate) fn acts_after_creation(&self) -> bool {
        self.description["afterCreation"] == true
    }

    pub(crate) fn mutate(&self, pod: &mut Value, seed: u64) {
        let jenkins = items(&pod["spec"]["containers"])
            .iter()
            .find(|container| container["name"] == "jenkins-master");
        let image =
            jenkins.unwrap()["image"].as_str().unwrap().split('@').next().unwrap().to_owned();
        let random = format!(
            "{:030x}",
            u128::from(seed).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835) >> 8
        );
        for (key, prepend) in [("prepend", true), ("append", false)] {
            if let Some(patch) = self.description.get(key) {
                let patch =
                    patch.to_string().replace("{random}", &random).replace("{image}", &image);
                merge(pod, &serde_json::from_str(&patch).unwrap(), prepend);
            }
        }
    }
}

impl std::fmt::Debug for Mutator {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}
