-- One row per cell of the confusion matrix, for the true labels that most held-out samples had.
SELECT label, predicted_label, count
FROM confusion_matrix
WHERE label IN (SELECT label FROM label_metrics ORDER BY support DESC, label LIMIT ${labels})
