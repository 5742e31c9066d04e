//! What a checkpoint knows of a draw.

use serde::{Deserialize, Serialize};

use super::Lottery;

/// The weights of a mix of more datasets are only in the digest.
const MOST_SHOWN: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DrawMark {
    /// The view that was made last.
    view: String,
    rows: u64,
    /// The weights of a mix, as fractions. They are text, since they only explain a difference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    weights: Option<String>,
    digest: String,
}

impl DrawMark {
    pub fn new(view: &str, fractions: Option<Vec<f32>>, lottery: &Lottery) -> Self {
        let weights = fractions.filter(|it| it.len() <= MOST_SHOWN).map(|it| format!("{it:?}"));
        let digest = format!("{:016x}", lottery.digest());
        Self { view: view.to_owned(), rows: lottery.rows(), weights, digest }
    }

    /// How the draw `now` differs from the one `then`.
    pub fn difference(then: Option<&Self>, now: Option<&Self>) -> Option<String> {
        let (then, now) = match (then, now) {
            (Some(then), Some(now)) if then.view == now.view => (then, now),
            (None, None) => return None,
            _ => {
                let [then, now] = [then, now].map(|mark| match mark {
                    Some(mark) => format!("a {}", mark.view),
                    None => "each row once".to_owned(),
                });
                return Some(format!("it is for {then}, and this dataset is {now}"));
            }
        };
        let view = &then.view;
        Some(match (&then.weights, &now.weights) {
            _ if then.rows != now.rows => {
                format!(
                    "its {view} has rows={} in an epoch, and this one has {}",
                    then.rows, now.rows
                )
            }
            _ if then.digest == now.digest => return None,
            (Some(then), Some(now)) if then != now => {
                format!("its mix has the weights {then}, and this one has {now}")
            }
            _ if view == "balance" => "its balance has other classes or weights".to_owned(),
            _ if view == "sample" => "its sample has other weights".to_owned(),
            _ => format!("the datasets of its {view} have other weights or other sizes"),
        })
    }
}
