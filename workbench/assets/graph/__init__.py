"""What users declare: assets, the sources that group them, and the DAG that wires them."""
