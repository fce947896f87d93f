"""The five games, played literally. Nothing here imports exactprob."""
