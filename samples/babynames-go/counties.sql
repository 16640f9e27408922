-- SQL reads the datasets, and calls the functions, that main.go declares.
CREATE OR REFRESH MATERIALIZED VIEW county_favourites
AS SELECT county, capitalized(first_name) AS first_name, sum(count) AS total_count
FROM baby_names_raw
WHERE year = ${year}
GROUP BY ALL
QUALIFY rank() OVER (PARTITION BY county ORDER BY total_count DESC) = 1;
