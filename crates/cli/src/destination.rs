//! The output's file, which appears only when it is complete.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sillage_model::leftovers::TempFolder;

use crate::report::Failure;

pub enum Destination {
    Stdout,
    /// Or a pipe. It has nothing to lose, and cannot be replaced.
    Device(PathBuf),
    File {
        path: PathBuf,
        force: bool,
    },
}

impl Destination {
    /// Refuses what can be foreseen, since decoding may take long.
    pub fn new<'a>(
        out: Option<&Path>,
        force: bool,
        mut inputs: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<Self, Failure> {
        // The second is a link to wherever the shell has sent the output, which must not be replaced.
        let is_stdout = |out: &Path| ["-", "/dev/stdout"].map(Path::new).contains(&out);
        let Some(out) = out.filter(|out| !is_stdout(out)) else {
            return Ok(Self::Stdout);
        };
        let refuse = |why: &str| Err(Failure::Usage(format!("{}: {why}", out.display())));
        // A link stays, and its target is replaced.
        let absent_target = |_| out.read_link().map(|target| out.with_file_name(target));
        let path = (out.canonicalize().or_else(absent_target)).unwrap_or_else(|_| out.to_owned());
        let is_output = |input: &PathBuf| input.canonicalize().is_ok_and(|it| it == path);
        match fs::metadata(out) {
            Ok(found) if found.is_dir() => refuse("this is a folder; name a file"),
            Ok(found) if !found.is_file() => Ok(Self::Device(out.to_owned())),
            Ok(_) if inputs.any(is_output) => refuse("this is an input, which is never replaced"),
            _ if !force && path.symlink_metadata().is_ok() => {
                refuse("this exists already; name another output, or give --force")
            }
            _ => match TempFolder::beside(&path) {
                Ok(_) => Ok(Self::File { path, force }),
                Err(cause) => refuse(&format!("cannot write in its folder: {cause}")),
            },
        }
    }

    pub fn write(&self, text: &str) -> io::Result<()> {
        self.write_with(|out| out.write_all(text.as_bytes()))
    }

    pub fn write_with<T>(
        &self,
        write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<T>,
    ) -> io::Result<T> {
        let (path, written) = match self {
            Self::Stdout => return write(&mut io::stdout()),
            Self::Device(path) => {
                let device = OpenOptions::new().write(true).open(path);
                (path, device.and_then(|mut it| write(&mut it)))
            }
            Self::File { path, force } => (path, replace(path, *force, write)),
        };
        written
            .map_err(|cause| io::Error::new(cause.kind(), format!("{}: {cause}", path.display())))
    }
}

/// A link at `path` is replaced, not followed.
pub fn replace<T>(
    path: &Path,
    force: bool,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<T>,
) -> io::Result<T> {
    let mut builder = tempfile::Builder::new();
    // Those of any new file, where a temporary one is private.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let staging = TempFolder::beside(path)?;
    let mut file = builder.prefix("new").tempfile_in(staging.path())?;
    let written = write(file.as_file_mut())?;
    if let Some(old) = path.symlink_metadata().ok().filter(|it| it.is_file()) {
        file.as_file().set_permissions(old.permissions())?;
    }
    match force {
        true => file.persist(path)?,
        false => file.persist_noclobber(path)?,
    };
    Ok(written)
}
