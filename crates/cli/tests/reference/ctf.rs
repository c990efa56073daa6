//! The public CTF cases on which their authors and Babeltrace agree.

use std::path::Path;

use libtest_mimic::{Failed, Trial};

use crate::set::Row;
use crate::{run, set};

pub fn valid() -> Result<Vec<Trial>, Failed> {
    let folder = set::folder("ctf")?;
    let rows = set::rows(&folder.join("expected.tsv"), "", 857)?;
    let trial = |row: Row| {
        let folder = folder.clone();
        Trial::test(format!("valid::{}", row["path"]), move || {
            is_read(&folder, &row)
        })
    };
    Ok(rows.into_iter().map(trial).collect())
}

fn is_read(folder: &Path, row: &Row) -> Result<(), Failed> {
    let (path, trace) = (&row["path"], folder.join(&row["path"]));
    let warnings = run::expect_text(folder, &[path], &row["sha256"])?;
    assert_eq!(
        warnings.lines().count().to_string(),
        row["discard_warnings"],
        "{warnings}"
    );
    // Only the small cases come with the text of their warnings.
    let listed = folder.join(format!("{path}.warnings.txt"));
    if listed.exists() {
        let parent = format!("{}/", trace.parent().unwrap_or(folder).display());
        assert_eq!(warnings.replace(&parent, ""), set::read(&listed)?);
    }
    run::expect_sound(folder, path, row["events"].parse()?)
}

pub fn invalid() -> Result<Vec<Trial>, Failed> {
    let folder = set::folder("ctf")?;
    let rows = set::rows(&folder.join("invalid.tsv"), "", 392)?;
    let trial = |row: Row| {
        let folder = folder.clone();
        Trial::test(format!("invalid::{}", row["path"]), move || {
            run::expect_rejected(&folder, &row["path"]).map(drop)
        })
    };
    Ok(rows.into_iter().map(trial).collect())
}
