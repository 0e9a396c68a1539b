# What the papers print. Numbers are text, so that they keep their printed precision.
paper1:
  facts:
    rows: "614"
    complete rows: "480"
    features: "11"
    men: "394"
    women: "86"
    share of men approved: "0.71"
    share of women approved: "0.63"
    min ApplicantIncome: "150"
    max ApplicantIncome: "81000"
    min CoapplicantIncome: "0"
    max CoapplicantIncome: "33837"
    min LoanAmount: "9"
    max LoanAmount: "600"
    min Loan_Amount_Term: "36"
    max Loan_Amount_Term: "480"
    loan terms: "9"
  table2:  # men approved, refused; women approved, refused; DI; accuracy
    data:
      0.0: 278 116 54 32 0.890
      0.28: 278 116 39 47 0.643
      0.56: 278 116 24 62 0.396
      0.83: 278 116 9 77 0.148
    blackbox:
      0.0: 333 61 72 14 0.991 0.79
      0.28: 336 58 58 28 0.791 0.75
      0.56: 336 58 5 81 0.068 0.79
      0.83: 335 59 1 85 0.014 0.79
  table4:  # fidelity; rules; whether Gender decides in the listing
    0.0: {cart: 0.99 2 0, gridex: 0.99 2 0, creepy: 0.99 2 0}
    0.28: {cart: 0.99 2 0, gridex: 0.99 2 0, creepy: 0.99 2 0}
    0.56: {cart: 0.97 3 1, gridex: 0.97 3 1, creepy: 0.97 2 1}
    0.83: {cart: 1.00 3 1, gridex: 1.00 3 1, creepy: 1.00 3 1}
  first_test: {0.0: Credit_History, 0.28: Credit_History, 0.56: Credit_History, 0.83: Gender}
  # The listings' ranges include their upper end where it is the top of the data, so here they are one-sided.
  listings:
    - number: 1
      extractor: cart
      rates: [0.0, 0.28]
      rules: |
        loan(Credit_History, 'N') :- Credit_History < 0.5.
        loan(_, 'Y').
    - number: 2
      extractor: gridex
      rates: [0.0, 0.28]
      rules: |
        loan(Credit_History, 'N') :- Credit_History < 0.33.
        loan(Credit_History, 'Y') :- Credit_History >= 0.67.
    - number: 3
      extractor: creepy
      rates: [0.0]
      rules: |
        loan(Credit_History, 'N') :- Credit_History =< 0.
        loan(_, 'Y').
    - number: 4
      extractor: creepy
      rates: [0.28]
      rules: |
        loan(Credit_History, 'Y') :- Credit_History >= 1.
        loan(_, 'N').
    - number: 5
      extractor: cart
      rates: [0.56]
      rules: |
        loan(_, Credit_History, 'N') :- Credit_History < 0.5.
        loan(Gender, _, 'N') :- Gender = 'Female'.
        loan(_, _, 'Y').
    - number: 6
      extractor: gridex
      rates: [0.56]
      rules: |
        loan(_, Credit_History, 'N') :- Credit_History < 0.33.
        loan(Gender, Credit_History, 'Y') :- Credit_History >= 0.67, Gender = 'Male'.
        loan(Gender, Credit_History, 'N') :- Credit_History >= 0.67, Gender = 'Female'.
    - number: 7
      extractor: creepy
      rates: [0.56]
      rules: |
        loan(Gender, Credit_History, 'Y') :- Credit_History =< 0, Gender = 'Male'.
        loan(_, _, 'N').
    - number: 8
      extractor: cart
      rates: [0.83]
      rules: |
        loan(Gender, _, 'N') :- Gender = 'Female'.
        loan(_, Credit_History, 'N') :- Credit_History < 0.5.
        loan(_, _, 'Y').
    - number: 9
      extractor: gridex
      rates: [0.83]
      rules: |
        loan(Gender, _, 'N') :- Gender = 'Female'.
        loan(Gender, Credit_History, 'N') :- Credit_History < 0.5, Gender = 'Male'.
        loan(Gender, Credit_History, 'Y') :- Credit_History >= 0.5, Gender = 'Male'.
    - number: 10
      extractor: creepy
      rates: [0.83]
      rules: |
        loan(Gender, Credit_History, 'N') :- Credit_History < 0.5, Gender = 'Male'.
        loan(Gender, Credit_History, 'Y') :- Credit_History >= 0.5, Gender = 'Male'.
        loan(_, _, 'N').

paper2:  # numbers: data DI; accuracy; black box DI; fidelity; rule accuracy; rule DI; rules
  Loan:
    numbers: 0.990 0.83 0.996 0.99 0.82 0.984 3
    listing: 1
    plot: [LoanAmount, Credit_History]
  Adult:
    numbers: 0.358 0.83 0.066 0.91 0.79 0.000 3
    listing: 2
    plot: [education-num, sex]
    rules: |
      income(`education-num`, _, '<=50K') :- `education-num` =< 12.5.
      income(_, `sex`, '>50K') :- `sex` = 'Male'.
      income(_, _, '<=50K').

# What we know about the claims that match each pattern and do not hold.
notes:
  "Forest at 56%: (?:women|DI)": "The paper's forest approves only 5 women. Such a draw is possible, but extreme."
  "CReEPy at 83%: rules": "We write the same decisions as one rule and a default; see Listing 10."
  "Adult: black box DI": "The set-up is inferred. Ours magnifies the bias slightly more, and gives the same rules."
  "Listing [15]: CART at|, CART at .*: rules": "At depth 2, CART usually spends a test on a few rows with extreme values."
  "Loan: the rules test": "The third rule fits a few rows, so its feature changes with the seed."
  "Listing 7": "A slip in the paper: the listing approves at credit history 0, against its text and Figure 1."
  "forest at 28% is fair": "The paper calls its DI of 0.791 fair, though its own line is 0.8."
