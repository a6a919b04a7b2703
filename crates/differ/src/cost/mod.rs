//! Compares what programs cost. A [`Workload`] is a seeded program that reaches a steady state, and an [`Examiner`]
//! sets its processor time, peak memory and waiting finalizers beside the reference's.

mod examiner;
mod kinds;
mod menus;
#[allow(unsafe_code, reason = "the standard library neither limits a child's resources nor reports them")]
mod process;
mod rules;
mod sizes;
mod workload;

pub use examiner::{Examiner, Finding, Verdict};
pub use process::peak_megabytes;
pub use rules::Fault;
pub use workload::{Pace, Workload};
