//! `outdated`.

use clap::Args;

use crate::catalog::load::LoadedCatalogs;
use crate::cli::context::Context;
use crate::error::Result;
use crate::run::outdated;
use crate::ui::{Exit, output, skills};

#[derive(Debug, Args)]
pub struct Outdated {
    /// Look only at these skills
    #[arg(value_name = "NAME", value_delimiter = ',')]
    names: Vec<String>,
    /// Look only at the catalogs
    #[arg(long, conflicts_with = "names")]
    catalogs: bool,
}

impl Outdated {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (repo, loaded) = (context.repo()?, LoadedCatalogs::default());
        let report = match self.catalogs {
            true => outdated::report_of_catalogs(&repo, &loaded)?,
            false => outdated::report(&repo, &loaded, &self.names)?,
        };
        if context.json {
            output::json(&report);
        } else {
            skills::outdated(&report).print();
        }
        Ok(Exit::needing_person(report.needs_person()))
    }
}
