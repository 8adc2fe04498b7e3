//! Lets a person choose among what a source offers.

use crate::error::{Error, Result};
use crate::run::vendored::{Addition, Offering};

pub fn pick(offering: &Offering) -> Result<Vec<Addition>> {
    let offers: Vec<_> = offering.found.listed().collect();
    let names = offers.iter().map(|offer| offer.name.to_string()).collect();
    let picked = inquire::MultiSelect::new("Skills", names).raw_prompt().map_err(|_| Error::cancelled())?;
    Ok(picked.iter().map(|option| offering.addition(offers[option.index])).collect())
}
