//! The catalog screen.

use super::Exit;
use super::context::Context;
use crate::error::Result;
use crate::repo::Repo;

pub fn run(context: &Context, _repo: &Repo) -> Result<Exit> {
    super::commands::items::list(context)
}
