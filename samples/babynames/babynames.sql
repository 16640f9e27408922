-- Databricks notebook source
CREATE OR REFRESH MATERIALIZED VIEW baby_names_raw
COMMENT "One row for each year, name and county, as published."
AS SELECT Year, `First Name` AS First_Name, County, Sex, Count
FROM read_files('/Volumes/main/default/babynames/babynames.csv', format => 'csv', header => true, mode => 'FAILFAST')

-- COMMAND ----------

CREATE OR REFRESH MATERIALIZED VIEW baby_names_prepared (
  CONSTRAINT valid_first_name EXPECT (First_Name IS NOT NULL),
  CONSTRAINT valid_count EXPECT (Count > 0) ON VIOLATION FAIL UPDATE
)
AS SELECT Year AS Year_Of_Birth, First_Name, Count FROM LIVE.baby_names_raw

-- COMMAND ----------

CREATE OR REFRESH MATERIALIZED VIEW top_baby_names_2021
AS SELECT First_Name, SUM(Count) AS Total_Count
FROM LIVE.baby_names_prepared
WHERE Year_Of_Birth = 2021
GROUP BY First_Name
ORDER BY Total_Count DESC
LIMIT 10
