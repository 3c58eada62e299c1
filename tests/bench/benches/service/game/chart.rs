//! The README's chart.

use plotters::prelude::*;

use super::{GOOD_ENOUGH, SIDES, Step, carried};

const COLOURS: [RGBColor; 3] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(150, 150, 150)];
const FONT: (&str, u32) = ("sans-serif", 18);

pub(super) fn draw(path: &str, series: &[Vec<Step>]) -> Result<(), Box<dyn std::error::Error>> {
    let area = SVGBackend::new(path, (760, 380)).into_drawing_area();
    area.fill(&WHITE)?;
    let most = series[0].iter().map(|step| step.matches).max().unwrap_or(1);
    let mut chart = ChartBuilder::on(&area)
        .margin(20)
        .x_label_area_size(48)
        .y_label_area_size(64)
        .build_cartesian_2d(0..most, 0.0..100.0)?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .bold_line_style(BLACK.mix(0.1))
        .label_style(FONT)
        .x_desc("Matches at 30 ticks a second")
        .y_desc("Ticks answered in time")
        .y_label_formatter(&|percent| format!("{percent:.0}%"))
        .draw()?;

    for (((name, ..), colour), steps) in SIDES.into_iter().zip(COLOURS).zip(series) {
        let carried = carried(steps, |step| step.ticks).unwrap_or(0);
        let points = steps.iter().map(|step| (step.matches, step.ticks));
        let style = colour.filled().stroke_width(3);
        chart
            .draw_series(LineSeries::new(points, style).point_size(3))?
            .label(format!("{name}: {GOOD_ENOUGH}% up to {carried} matches"))
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerLeft)
        .label_font(FONT)
        .draw()?;
    Ok(area.present()?)
}
