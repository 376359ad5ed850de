"""What retraining has to judge: which rows are new, how the table has drifted, and which model is better."""
