//! What the standard library's modules, which are written in tsr's own language, need from Rust.

mod files;
mod json;
mod pattern;
mod regex;
mod toml;
mod yaml;
mod zone;

use crate::eval::Registry;

pub fn register(r: &mut Registry) {
    r.space("internal");
    files::register(r);
    json::register(r);
    regex::register(r);
    toml::register(r);
    yaml::register(r);
    zone::register(r);
    r.method("_platform()", |_| Ok(std::env::consts::OS));
}
