//! A request's parameters, each within its limits.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use axum::http::Uri;

use crate::error::{Error, Result};

pub(crate) struct Query(Vec<(String, String)>);

impl Query {
    pub fn of(uri: &Uri) -> Result<Self> {
        axum::extract::Query::try_from_uri(uri)
            .map(|pairs| Self(pairs.0))
            .map_err(|error| Error::BadRequest(error.body_text()))
    }

    /// An empty value, as from an empty box in the page, is none.
    fn values(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let given = self.0.iter().filter(move |(key, _)| key == name);
        given
            .map(|(_, value)| value.trim())
            .filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &'static str) -> Option<&str> {
        self.values(name).last()
    }

    /// The values of a parameter that may be repeated.
    pub fn repeated(&self, name: &'static str, most: usize) -> Result<Vec<&str>> {
        at_most(name, most, self.values(name).collect())
    }

    /// The same, where commas also part them.
    pub fn list(&self, name: &'static str, most: usize) -> Result<Vec<&str>> {
        let items = self.values(name).flat_map(|value| value.split(','));
        let items = items.map(str::trim).filter(|item| !item.is_empty());
        at_most(name, most, items.collect())
    }

    pub fn numbers(&self, name: &'static str, most: usize) -> Result<Vec<u32>> {
        let items = self.list(name, most)?.into_iter();
        items
            .map(|item| parse(name, item, &(0..=u32::MAX)))
            .collect()
    }

    pub fn optional<T: Number>(
        &self,
        name: &'static str,
        range: RangeInclusive<T>,
    ) -> Result<Option<T>> {
        let text = self.text(name);
        text.map(|text| parse(name, text, &range)).transpose()
    }

    pub fn number<T: Number>(&self, name: &'static str, range: RangeInclusive<T>) -> Result<T> {
        self.optional(name, range)?
            .ok_or_else(|| Error::BadRequest(format!("`{name}` is missing")))
    }

    pub fn time(&self, name: &'static str) -> Result<i64> {
        self.number(name, i64::MIN..=i64::MAX)
    }

    pub fn range(&self) -> Result<(i64, i64)> {
        let (begin, end) = (self.time("begin")?, self.time("end")?);
        if begin > end {
            return Err(Error::BadRequest("`begin` is after `end`".into()));
        }
        Ok((begin, end))
    }
}

pub(crate) trait Number: FromStr + PartialOrd + Display {}

impl<T: FromStr + PartialOrd + Display> Number for T {}

fn parse<T: Number>(name: &str, text: &str, range: &RangeInclusive<T>) -> Result<T> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| {
        Error::BadRequest(format!(
            "`{name}` must be a whole number from {} to {}, not `{text}`",
            range.start(),
            range.end()
        ))
    })
}

fn at_most<T>(name: &str, most: usize, items: Vec<T>) -> Result<Vec<T>> {
    if items.len() > most {
        return Err(Error::BadRequest(format!(
            "`{name}` has {} items, and the limit is {most}",
            items.len()
        )));
    }
    Ok(items)
}
