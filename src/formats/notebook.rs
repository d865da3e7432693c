//! Jupyter notebooks, of which only the code is read.

use serde::Deserialize;
use serde_json::Value as Json;

pub enum Notebook {
    /// Each code cell with its number among all cells.
    Python(Vec<(usize, String)>),
    /// With the name of its language.
    Other(String),
}

#[derive(Deserialize)]
struct File {
    cells: Vec<Cell>,
    #[serde(default)]
    metadata: Json,
}

#[derive(Deserialize)]
struct Cell {
    cell_type: String,
    /// A text, or a list of lines.
    #[serde(default)]
    source: Json,
}

impl Notebook {
    pub fn is_at(path: &std::path::Path) -> bool {
        super::extension(path) == "ipynb"
    }

    pub fn of(bytes: &[u8]) -> Result<Self, String> {
        let file: File = serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0)
            .map_err(|why| format!("it is not a notebook of format 4 ({why})"))?;
        let named =
            file.metadata["kernelspec"]["language"].as_str().or(file.metadata["language_info"]["name"].as_str());
        if let Some(language) = named.filter(|name| !name.is_empty() && !name.to_lowercase().contains("python")) {
            return Ok(Self::Other(language.into()));
        }
        let text = |source: &Json| match source.as_array() {
            Some(lines) => lines.iter().filter_map(Json::as_str).collect(),
            None => source.as_str().unwrap_or_default().into(),
        };
        let code = (1..).zip(&file.cells).filter(|(_, cell)| cell.cell_type == "code");
        Ok(Self::Python(code.map(|(number, cell)| (number, text(&cell.source))).collect()))
    }
}
