"""All that adapts RecBole. Importing this package repairs RecBole for current libraries."""

from recbole_poi.host.repairs import apply_repairs

apply_repairs()
