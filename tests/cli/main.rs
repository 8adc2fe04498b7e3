//! The built binary on scratch repositories. One test program, so that it links once.

#![cfg(unix)]
#![allow(clippy::disallowed_methods)]

mod support;

mod adopt;
mod adopt_harness;
mod adopt_values;
mod archive;
mod branches;
mod check;
mod checkouts;
mod choosing_agents;
mod ci_name;
mod dead_ends;
mod fleet;
mod fleet_commands;
mod formatters;
mod generate;
mod git_catalogs;
mod harness;
mod health;
mod health_agents;
mod health_delivery;
mod health_host;
mod health_output;
mod health_tags;
mod ignored;
mod instructions;
mod join;
mod join_agents;
mod join_skills;
mod layer_files;
mod layer_settings;
mod layer_versions;
mod leaving;
mod linked_agents;
mod lock;
mod mcp;
mod namesakes;
mod nothing_lost;
mod ownership;
mod platform_team;
mod proposals;
mod remote;
mod routes;
mod runtimes;
mod safety;
mod screen;
mod screen_exits;
mod screen_skills;
mod screen_upkeep;
mod settings;
mod shared_files;
mod skill_pins;
mod skills;
mod skills_lock;
mod targets;
mod tools;
mod transaction;
mod translations;
mod wiring;
mod wizard;
mod wizard_agents;
mod wizard_models;
mod wizard_steps;
