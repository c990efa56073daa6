//! Writes each target's first inputs to `FOLDER/TARGET`.

use std::{env, fs, io, path};

fn main() -> io::Result<()> {
    let corpus = path::absolute(
        env::args_os()
            .nth(1)
            .ok_or(io::Error::other("name a folder"))?,
    )?;
    for target in sillage_fuzz::targets::ALL {
        let folder = corpus.join(target.name);
        fs::create_dir_all(&folder)?;
        for (index, input) in target.corpus().iter().enumerate() {
            fs::write(folder.join(format!("seed-{index}")), input)?;
        }
    }
    Ok(())
}
