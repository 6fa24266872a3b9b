task: next
