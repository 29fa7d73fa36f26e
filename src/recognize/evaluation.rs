//! Counts the right answers of an experiment.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::{Identification, Sample};

/// How often something happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Rate {
    /// The times that it did.
    pub count: usize,
    /// The times that it could have.
    pub of: usize,
}

impl Rate {
    /// From 0 to 1. With no trials it is NaN.
    pub fn share(self) -> f64 {
        self.count as f64 / self.of as f64
    }

    fn add(&mut self, happened: bool) {
        (self.count, self.of) = (self.count + usize::from(happened), self.of + 1);
    }
}

impl Display for Rate {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{:5.1}%  {} of {}", 100.0 * self.share(), self.count, self.of)
    }
}

/// The results of one method. A probe with an empty ranking counts as wrong at every rank.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// The enrolled people's probes that rank the right person first.
    pub rank_1: Rate,
    /// The same for each group.
    pub groups: BTreeMap<String, Rate>,
    /// The enrolled people's probes that are given the right name.
    pub named: Rate,
    /// The other probes that are given any name.
    pub strangers: Rate,
    /// The cumulative match characteristic: how many probes have the right person within rank 1, 2 and so on.
    pub cmc: Vec<usize>,
}

impl Tally {
    /// No results yet, for a gallery of this many people.
    pub fn new(people: usize) -> Self {
        let none = Rate::default();
        Self { rank_1: none, groups: BTreeMap::new(), named: none, strangers: none, cmc: vec![0; people] }
    }

    /// Counts the answer for a probe of someone who should be in the gallery.
    pub fn add_member(&mut self, probe: &Sample, answer: &Identification) {
        let place = answer.ranking.iter().position(|candidate| candidate.name == probe.name);
        self.rank_1.add(place == Some(0));
        if !probe.group.is_empty() {
            self.groups.entry(probe.group.clone()).or_default().add(place == Some(0));
        }
        self.named.add(answer.name.as_ref() == Some(&probe.name));
        self.cmc.iter_mut().skip(place.unwrap_or(usize::MAX)).for_each(|count| *count += 1);
    }

    /// Counts the answer for a probe of someone who is not enrolled.
    pub fn add_stranger(&mut self, answer: &Identification) {
        self.strangers.add(answer.name.is_some());
    }

    /// [`Self::cmc`] as shares from 0 to 1.
    pub fn cmc_shares(&self) -> Vec<f64> {
        self.cmc.iter().map(|&count| count as f64 / self.rank_1.of.max(1) as f64).collect()
    }
}
