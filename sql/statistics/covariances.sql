-- One row per pair of features: their population covariance, in total and pooled within labels.
-- The values are standardized, so their means are 0 and the sums of products lose no precision.
WITH label_means AS (
    SELECT
        feature,
        label,
        sum(list_sum(measurements)) / sum(len(measurements)) AS mean,
        sum(len(measurements))::DOUBLE AS size
    FROM strips
    GROUP BY feature, label
),
products AS (
    SELECT
        one.feature AS one,
        other.feature AS other,
        sum(list_inner_product(one.measurements, other.measurements)) / sum(len(one.measurements)) AS total
    FROM strips AS one
    JOIN strips AS other ON one.strip = other.strip AND one.feature <= other.feature
    GROUP BY ALL
),
between_labels AS (
    SELECT
        one.feature AS one,
        other.feature AS other,
        sum(one.mean * other.mean * one.size) / sum(one.size) AS covariance
    FROM label_means AS one
    JOIN label_means AS other ON one.label = other.label AND one.feature <= other.feature
    GROUP BY ALL
)
SELECT
    one,
    other,
    total,
    total - covariance AS within
FROM products
JOIN between_labels USING (one, other)
