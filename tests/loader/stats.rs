use gpufeed::{Dataset, Per};

use crate::support::*;

#[test]
fn statistics_leave_nan_out_and_survive_a_large_offset() {
    let rows = (0..100_000).map(|row| {
        [1e12 + f64::from(row % 2), if row % 4 == 0 { f64::NAN } else { 3.0 }, f64::NAN]
    });
    let stats = Dataset::from_vec("x", &[3], rows.flatten().collect())
        .unwrap()
        .stats("x", Per::Feature)
        .unwrap();
    assert_eq!(
        (&stats.mean[..2], &stats.min[..2], &stats.max[..2]),
        (&[1e12 + 0.5, 3.0][..], &[1e12, 3.0][..], &[1e12 + 1.0, 3.0][..])
    );
    assert!((stats.std[0] - 0.5).abs() < 1e-9 && stats.std[1] == 0.0, "{stats:?}");
    assert!(stats.mean[2].is_nan() && stats.max[2].is_nan());
    assert_eq!(stats.nan_count, [0, 25_000, 100_000]);
}

#[test]
fn statistics_group_along_an_axis() {
    let data = Dataset::from_vec("x", &[2, 3], (0_u8..12).collect()).unwrap();
    let means = |per| data.stats("x", per).unwrap().mean;
    assert_eq!(
        (means(Per::Axis(0)), means(Per::Axis(-1)), means(Per::Column)),
        (vec![4.0, 7.0], vec![4.5, 5.5, 6.5], vec![5.5])
    );
    assert_refused(data.stats("x", Per::Axis(2)), &["axis", "uint8[2, 3]"]);
}

#[test]
fn several_columns_get_their_own_figures_in_the_order_asked() {
    let x = Dataset::from_vec("x", &[2], vec![0_u8, 2, 4, 6]).unwrap();
    let data = x.join(Dataset::from_vec("y", &[], vec![-1.0_f32, -3.0]).unwrap()).unwrap();
    let both = [("y", Per::Feature), ("x", Per::Column)];
    let stats = data.stats_with(&both, |_| Ok::<_, gpufeed::Error>(())).unwrap();
    assert_eq!((&stats[0].mean, &stats[1].mean), (&vec![-2.0], &vec![3.0]));
}
