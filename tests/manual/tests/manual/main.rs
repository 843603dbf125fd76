//! Holds the manual against the code. The commands of its pages run in the scenarios under `manual`.

mod fields;
mod links;
mod reasons;
mod settings;
