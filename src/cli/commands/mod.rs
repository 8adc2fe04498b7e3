//! Each command's flags, and how they become a request.

pub mod adopt;
#[cfg(unix)]
pub mod agent;
mod answers;
pub mod catalog;
pub mod catalog_flags;
pub mod check;
pub mod config;
pub mod doctor;
pub mod generate;
pub mod health;
pub mod history;
pub mod init;
pub mod items;
pub mod join;
pub mod list;
pub mod mcp;
pub mod outdated;
pub mod resolve;
pub mod run;
pub mod skills;
pub mod steps;
pub mod undo;
pub mod update;
