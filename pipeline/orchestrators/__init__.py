"""The same graph under Airflow and Kubeflow Pipelines."""
