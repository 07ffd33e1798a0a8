//! Aligned columns of text, for reports and for the live screen.

use unicode_width::UnicodeWidthStr;

use super::escape;

const GAP: usize = 2;

#[derive(Clone, Copy)]
pub struct Column {
    title: &'static str,
    right_aligned: bool,
    /// How narrow the column may be cut. `None` if never.
    cut_to: Option<usize>,
    min_width: usize,
}

impl Column {
    pub const fn left(title: &'static str) -> Self {
        Self {
            title,
            right_aligned: false,
            cut_to: None,
            min_width: title.len(),
        }
    }

    pub const fn right(title: &'static str) -> Self {
        Self {
            right_aligned: true,
            ..Self::left(title)
        }
    }

    pub const fn cut_to(self, width: usize) -> Self {
        Self {
            cut_to: Some(width),
            ..self
        }
    }

    /// Keeps a column of changing numbers from moving its neighbours.
    pub const fn at_least(self, min_width: usize) -> Self {
        Self { min_width, ..self }
    }
}

pub struct Grid {
    columns: &'static [Column],
    rows: Vec<Vec<String>>,
}

impl Grid {
    pub fn new(columns: &'static [Column]) -> Self {
        Self {
            columns,
            rows: Vec::new(),
        }
    }

    /// Adds a row. Its cells may hold any text.
    pub fn push(&mut self, cells: impl AsRef<[String]>) {
        let cells = cells.as_ref();
        debug_assert_eq!(cells.len(), self.columns.len());
        self.rows
            .push(cells.iter().map(|cell| escape::terminal(cell)).collect());
    }

    /// The heading and then the rows, in full.
    pub fn lines(&self) -> Vec<String> {
        self.render(&self.natural_widths())
    }

    /// The same within `limit`. Columns that do not fit are dropped from the right, and the
    /// widest of those that may be cut gives way first.
    pub fn lines_within(&self, limit: usize) -> Vec<String> {
        let mut widths = self.natural_widths();
        let mut floors: Vec<usize> = (self.columns.iter().zip(&widths))
            .map(|(column, &width)| column.cut_to.map_or(width, |floor| floor.min(width)))
            .collect();
        while floors.len() > 1 && total(&floors) > limit {
            floors.pop();
        }
        widths.truncate(floors.len());
        while total(&widths) > limit {
            let cuttable = (0..widths.len()).filter(|&i| widths[i] > floors[i]);
            let Some(widest) = cuttable.max_by_key(|&i| widths[i]) else {
                break;
            };
            widths[widest] -= 1;
        }
        self.render(&widths)
    }

    fn natural_widths(&self) -> Vec<usize> {
        let columns = self.columns.iter().enumerate();
        columns
            .map(|(i, column)| {
                let cells = self.rows.iter().map(|row| row[i].width());
                cells.fold(column.min_width, usize::max)
            })
            .collect()
    }

    fn render(&self, widths: &[usize]) -> Vec<String> {
        let heading: Vec<String> = self.columns.iter().map(|c| c.title.to_owned()).collect();
        let render_row = |row: &Vec<String>| {
            let cells = row.iter().zip(self.columns).zip(widths);
            let padded: Vec<String> = cells
                .map(|((cell, column), &width)| {
                    let cell = escape::fit(cell, width);
                    let padding = " ".repeat(width.saturating_sub(cell.width()));
                    if column.right_aligned {
                        padding + &cell
                    } else {
                        cell + &padding
                    }
                })
                .collect();
            padded.join(&" ".repeat(GAP)).trim_end().to_owned()
        };
        let rows = std::iter::once(&heading).chain(&self.rows);
        rows.map(render_row).collect()
    }
}

fn total(widths: &[usize]) -> usize {
    widths.iter().sum::<usize>() + GAP * widths.len().saturating_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_grid_cuts_names_and_drops_whole_numbers() {
        const COLUMNS: &[Column] = &[
            Column::left("NAME").cut_to(5),
            Column::right("A"),
            Column::right("B"),
        ];
        let mut grid = Grid::new(COLUMNS);
        grid.push(["日本語\tx", "10", "200"].map(str::to_owned));
        assert_eq!(grid.lines(), ["NAME        A    B", r"日本語\tx  10  200"]);
        assert_eq!(grid.lines_within(14), ["NAME    A    B", "日本…  10  200"]);
        assert_eq!(grid.lines_within(11), ["NAME      A", "日本語…  10"]);
    }
}
